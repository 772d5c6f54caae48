-- A row which shows that its turn needs a node: on any path of its profile, or on one whose sign the row has.
profile IN {always:Array(String)}
{% if signs %}
OR hasAny(
    arrayMap(sign -> concat(profile, ' ', node, sign), arrayConcat(
        [''], arrayMap(pick -> concat('.', pick.1), choices), arrayMap(pick -> concat('.', pick.1, '=', pick.2), choices)
    )),
    {signs:Array(String)}
)
{% endif %}
