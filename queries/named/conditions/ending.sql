-- A call or a node that ended in one of some ways.
outcome IN {outcomes:Array(String)} OR (kind IN ('tool', 'model') AND {% include "conditions/call_status.sql" %} IN {statuses:Array(String)})
