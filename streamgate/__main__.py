from streamgate.cli.main import main

main()
