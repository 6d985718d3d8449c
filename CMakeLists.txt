cmake_minimum_required(VERSION 3.16)
project(adads_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/FrameStatus.msg DEPENDENCIES std_msgs)
if(TARGET ${PROJECT_NAME}__rosidl_generator_py)
  # It exports NumPy's headers, which CMake refuses when they lie in a .venv inside the source folder.
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endif()

# The message generator has already claimed this name with ament_python_install_package, so add our files to its folder.
ament_get_python_install_dir(python_dir)
set(package_dir ${python_dir}/${PROJECT_NAME})
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/*.py)
file(GLOB subpackages CONFIGURE_DEPENDS ${PROJECT_NAME}/*/__init__.py)
list(TRANSFORM subpackages REPLACE "/__init__.py$" "")
install(FILES ${modules} msg/FrameStatus.msg DESTINATION ${package_dir})
install(FILES package.xml DESTINATION ${package_dir} RENAME ros_package.xml)
install(DIRECTORY ${subpackages} config DESTINATION ${package_dir} PATTERN "*.pyc" EXCLUDE)
install(DIRECTORY ${PROJECT_NAME}/weights DESTINATION ${package_dir})

install(PROGRAMS scripts/adads scripts/adads_node scripts/adads_demo_camera scripts/adads_wait
  DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test TIMEOUT 1800 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
