find_package(simdjson REQUIRED)
weft_room(analysis FOLDERS roles ranks steps collectives figures whatif findings diff
          USES weft_system PRIVATE simdjson::simdjson)
