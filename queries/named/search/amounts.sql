-- What one turn or conversation adds to the measure: pairs of a group and an amount. The group '' stands for all.
{% if counts_units %} arrayDistinct( {% endif %}
arrayFlatten(arrayMap(
    item -> arrayMap(name -> (name, item.3), arrayPushFront(arrayDistinct(arrayFilter(name -> name != '',
        {% if key_values %} key_values {% elif by_day %} [toString(toDate(began, {zone:String}))] {% else %} item.4 {% endif %}
    )), '')),
    {% if measured %}
    arrayFilter(item -> {{ is_in_order }}, measured_rows)
    {% else %}
    [(0, 0, {% if counts_units %} 1. {% else %} if(ended > began, dateDiff('microsecond', began, ended) / 1000, nan) {% endif %}, [''])]
    {% endif %}
))
{% if counts_units %} ) {% endif %}
