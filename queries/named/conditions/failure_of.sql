-- The mark of a row that is a failure with this name and cause.
2 * (outcome = 'failed' AND {% include "conditions/failed_name.sql" %} = {name:String} AND {% include "conditions/cause.sql" %} = {cause:String})
