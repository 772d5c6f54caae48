-- A row that makes its turn one of a conversation. A background job has only log entries, and of other nodes.
(kind IN ('decision', 'tool', 'model') OR (kind = 'log' AND (node IN {turn_nodes:Array(String)} OR profile IN {nodeless:Array(String)})))
