from aiag.cli import main

main()
