from _weft_command import main

main()
