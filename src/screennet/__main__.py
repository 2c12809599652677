from screennet.cli import main

main()
