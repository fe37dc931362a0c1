foreach(script run tidy)
  add_test(NAME ${script}_script_test
    COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
endforeach()
