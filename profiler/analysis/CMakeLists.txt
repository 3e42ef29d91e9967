find_package(simdjson REQUIRED)
weft_room(analysis FOLDERS collectives findings whatif USES weft_model
          PRIVATE simdjson::simdjson)
