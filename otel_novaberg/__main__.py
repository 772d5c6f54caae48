from otel_novaberg.cli.main import main

main()
