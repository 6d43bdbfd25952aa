system: search.py
purpose: Turns what a traveller types into a city that the timetable can look up.
cases:
  - id: capital
    input: Get me to the capital of Japan.
    expect:
      - equals: Tokyo
  - id: landmark
    input: Which city has the Colosseum?
    expect:
      - equals: Rome
  - id: named-city
    input: I want to fly to Paris next week.
    expect:
      - contains: Paris
