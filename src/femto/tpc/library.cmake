femto_embed(femto tpc_detector ${PROJECT_SOURCE_DIR}/data/tpc/alice-run3.toml)
target_link_libraries(femto PRIVATE tomlplusplus::tomlplusplus)
