-- A row of one of the turns that the page's filter keeps, if there is a filter.
{% if filter %} AND (user_id, character_id, turn_id) IN (SELECT user_id, character_id, turn_id FROM {{ filter }}) {% endif %}
