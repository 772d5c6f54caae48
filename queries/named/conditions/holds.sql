-- Whether each of some marks is among those that its condition allows.
arrayAll((place, allowed) -> has(allowed, marks[place]), {places:Array(UInt8)}, {allowed:Array(Array(UInt8))})
