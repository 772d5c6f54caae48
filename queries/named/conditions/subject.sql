-- The rows that a condition is about, whether or not they meet it.
kind IN {kinds:Array(String)}
AND (kind = 'decision' OR art = 'turn_roh')  -- if any_decision
AND source != 'idle_hook'  -- unless nodes
AND step IN {tools:Array(String)}  -- if tools
AND agent IN {agents:Array(String)}  -- if agents
AND node IN {nodes:Array(String)}  -- if nodes
AND (hasAny(choice.keys, {keys:Array(String)}) OR hasAny(unchosen.keys, {keys:Array(String)}))  -- if keys
AND mapContains(labels, {label:String})  -- if label
