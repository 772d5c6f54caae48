-- Reads a part's files back and compares them with their checksums. The part's name cannot be bound here.
CHECK TABLE {table:Identifier} PART '${part}' SETTINGS check_query_single_value_result = 1
