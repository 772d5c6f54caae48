-- What failed: a tool, a model or a node. A graph run or a turn that failed as a whole has no name.
toString(multiIf(kind IN ('tool', 'model'), step, kind IN ('run', 'turn'), '', node))
