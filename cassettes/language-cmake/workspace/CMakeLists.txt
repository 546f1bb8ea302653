if(MEASURE)
  message("measured")
endif()
