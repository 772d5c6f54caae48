-- The viewer's time zone, for Grafana's variable. Grafana spells UTC in a way that ClickHouse does not know.
SELECT if(match({viewer_zone:String}, '^[A-Z]\\w+/[\\w/+-]+\\z'), {viewer_zone:String}, 'UTC') AS zone
