find_package(simdjson REQUIRED)
weft_room(analysis FOLDERS roles ranks steps graph figures whatif findings diff hang
          collectives collectives/calls collectives/matching collectives/figures hang/recorded
          USES weft_system weft_calls PRIVATE simdjson::simdjson)
