DESTINATION = """\
You fill in the destination box of a flight search.
Work out which city the traveller wants to fly to.
Answer with the city's name only.
"""
