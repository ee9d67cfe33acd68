from config.stack.cli import main

main()
