# HDF5 is loaded on first use, by the name that its version of the interface has; only its headers are built in.
file(REAL_PATH ${HDF5_LIBRARY} hdf5_file)
cmake_path(GET hdf5_file PARENT_PATH hdf5_folder)
cmake_path(GET hdf5_file FILENAME hdf5_name)
string(REGEX REPLACE "(\\.so\\.[0-9]+).*" "\\1" hdf5_name ${hdf5_name})
set_source_files_properties(femto/io/hdf5_library.cpp PROPERTIES COMPILE_DEFINITIONS
                            "FEMTO_HDF5_FOLDER=\"${hdf5_folder}\";FEMTO_HDF5_NAME=\"${hdf5_name}\"")
set_source_files_properties(femto/io/hdf5_library.cpp femto/io/hdf5_reader.cpp femto/io/hdf5_writer.cpp
                            PROPERTIES COMPILE_OPTIONS "-isystem${HDF5_INCLUDE_DIR}")
target_include_directories(femto SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
target_link_libraries(femto PRIVATE PkgConfig::icu)
femto_embed(femto table_helper ${CMAKE_CURRENT_SOURCE_DIR}/femto/io/foreign/helper.py)
