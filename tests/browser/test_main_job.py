from support.main_job import do_the_main_job


def test_the_examples_land_from_a_hidden_tab(serve, either_browser):
    server = serve()  # Its own, so that no other test has recorded the example's meter.
    server.wait_for_sandbox()
    do_the_main_job(either_browser, server)
