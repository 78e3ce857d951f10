from laya_site.application import create_app

application = create_app()
