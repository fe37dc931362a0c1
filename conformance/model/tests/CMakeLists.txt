target_link_libraries(model_test PRIVATE Eigen3::Eigen)
