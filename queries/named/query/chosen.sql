-- A row's values for one key, on one side. A list gives each of its items.
multiIf(
    side != {side:String} OR choice[{key:String}] = '', [],
    startsWith(choice[{key:String}], '[') AND has(json_keys, {key:String}), JSONExtract(choice[{key:String}], 'Array(String)'),
    [choice[{key:String}]]
)
