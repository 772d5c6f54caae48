-- The places of the rows that count for one condition.
groupUniqArrayArgMaxIf((-toUnixTimestamp64Micro(time), span_id), {{ level }}, {{ level }} % 8 >= 3)
