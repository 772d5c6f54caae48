-- What a condition asks of a row's own columns.
true
AND step IN {models:Array(String)}  -- if models
AND side = {side:String}  -- if side
AND labels[{label:String}] IN {values:Array(String)}  -- if values
AND ifNull(confidence BETWEEN {low:Float64} AND {high:Float64}, false)  -- if confidence
AND ifNull(duration_ns / 1e6 BETWEEN {low:Float64} AND {high:Float64}, false)  -- if duration
