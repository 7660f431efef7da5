from femto.plot.command import main

main()
