find_package(simdjson REQUIRED)
weft_room(analysis FOLDERS collectives diff findings whatif USES weft_model
          PRIVATE simdjson::simdjson)
