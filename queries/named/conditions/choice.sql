-- A row that has a value for a key, on one side. A list has each of its items.
mapContains(choice, {key:String})
AND side = {side:String}  -- if side
AND if(  -- if values
    startsWith(choice[{key:String}], '[') AND has(json_keys, {key:String}),  -- if values
    hasAny(JSONExtract(choice[{key:String}], 'Array(String)'), {values:Array(String)}),  -- if values
    choice[{key:String}] IN {values:Array(String)}  -- if values
)  -- if values
AND ifNull(toFloat64OrNull(choice[{key:String}]) BETWEEN {low:Float64} AND {high:Float64}, false)  -- if bounded
