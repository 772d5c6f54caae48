-- A call or a node that ended in one of some ways.
outcome IN {outcomes:Array(String)} OR (kind IN ('tool', 'model') AND ${conditions/call_status} IN {statuses:Array(String)})
