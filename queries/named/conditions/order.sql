-- The mark of a turn in which a match of one condition began before a match of another.
2 * (first_times[{earlier:UInt8}] < last_times[{later:UInt8}])
