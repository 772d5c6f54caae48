<!-- Grafana's user. It can read the database novaberg, and can neither write nor reach files or other hosts. -->
<clickhouse>
    <profiles>
        <reader>
            <readonly>1</readonly>
            <max_execution_time>60</max_execution_time>
            <constraints>
                <!-- Grafana's driver sends this setting with each query. -->
                <max_execution_time>
                    <changeable_in_readonly/>
                    <max>300</max>
                </max_execution_time>
            </constraints>
        </reader>
    </profiles>
    <users>
        <reader>
            <password from_env="READER_PASSWORD"/>
            <networks>
                <ip>::/0</ip>
            </networks>
            <profile>reader</profile>
            <quota>default</quota>
            <grants>
                <query>GRANT SELECT ON novaberg.*</query>
            </grants>
        </reader>
    </users>
</clickhouse>
