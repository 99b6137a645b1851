from howhard.cli.app import main

main()
