add_executable(embed embed/embed.cc)
target_link_libraries(embed PRIVATE runsdk::runsdk)

add_executable(refund_desk refunds/refund_desk.cc)
target_link_libraries(refund_desk PRIVATE runsdk::runsdk)
