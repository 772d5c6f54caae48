-- The mark of a row that is a failure with this name and cause.
2 * (outcome = 'failed' AND ${conditions/failed_name} = {name:String} AND ${conditions/cause} = {cause:String})
