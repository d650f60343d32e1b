from pcqa_cli.app import main

main()
