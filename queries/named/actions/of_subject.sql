startsWith(entity_id, {prefix:String})
