def test_one_name_need_not_be_in_a_list(project):
    scenarios = [{"id": id, "command": "true"} for id in ("aa", "bb")]
    project.suite("quick", scenarios, kind="command")
    view = project.run(suites="quick", only="bb*")
    assert [record.id for record in view.records if record.is_scenario] == ["bb"]
