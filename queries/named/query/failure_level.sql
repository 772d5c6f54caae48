-- The level of a row that is a failure with this name and cause.
if(outcome = 'failed' AND {% include "conditions/failed_name.sql" %} = {name:String} AND {% include "conditions/cause.sql" %} = {cause:String}
    AND NOT {% include "conditions/passed_on.sql" %}, 5, 1)
