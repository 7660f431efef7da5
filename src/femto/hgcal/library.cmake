femto_embed(femto hgcal_conditions ${PROJECT_SOURCE_DIR}/data/hgcal/conditions.toml)
target_link_libraries(femto PRIVATE tomlplusplus::tomlplusplus)
