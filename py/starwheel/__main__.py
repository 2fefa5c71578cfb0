from starwheel.host.cli import main

main()
