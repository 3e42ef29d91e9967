from weft._command import main

main()
