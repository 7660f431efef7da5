set(builtin_pdf ${PROJECT_SOURCE_DIR}/data/pdf/NNPDF23_lo_as_0130_qed/NNPDF23_lo_as_0130_qed)
femto_embed(femto builtin_pdf_info ${builtin_pdf}.info)
femto_embed(femto builtin_pdf_grid ${builtin_pdf}_0000.dat)
target_link_libraries(femto PRIVATE nlohmann_json::nlohmann_json)
