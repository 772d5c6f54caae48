-- The end of a period, or that of the last turn which began in it and went on after it.
greatest({until:DateTime64(6, 'UTC')}, ifNull((
    SELECT maxOrNull(ended) FROM turn_facts
    WHERE {% include "conditions/pair.sql" %} AND hour > subtractHours({until:DateTime64(6, 'UTC')}, 1)
        AND {% include "query/is_no_job.sql" %} AND {% include "conditions/touches_period.sql" %}
), {until:DateTime64(6, 'UTC')}))
