from screennet.frontends.cli import main

main()
