-- A turn that has a row in a period.
turn_id IN (
    SELECT turn_id FROM turn_facts
    WHERE {% include "conditions/pair.sql" %} AND hour > subtractHours({since:DateTime64(6, 'UTC')}, 1) AND hour < {until:DateTime64(6, 'UTC')}
)
