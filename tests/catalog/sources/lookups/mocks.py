"""Mocks of Wikipedia's Action API and of TMDB, each with its image host."""

import io
from urllib.parse import quote

from PIL import Image
from werkzeug import Response

from tests.catalog.sources.metadata.mocks import MockService, build_json_response

TMDB_TOKEN = "eyJ0.made-up.token"


def build_png(size, color="red"):
    buffer = io.BytesIO()
    Image.new("RGB", size, color).save(buffer, "PNG")
    return buffer.getvalue()


class MockImageHost(MockService):
    def __init__(self, server):
        super().__init__(server)
        self.images = {}  # by URL path

    def add_image(self, path, size):
        self.images[path] = build_png(size)
        return self.url + quote(path)

    def build_response(self, request):
        return Response(self.images.get(request.path), 200 if request.path in self.images else 404)


class MockWikipedia(MockService):
    """Answers `action=query` in format version 2, with the TextExtracts and PageImages modules."""

    def __init__(self, server, image_host):
        super().__init__(server)
        self.image_host = image_host
        self.articles = {}  # by title
        self.redirects = {}  # the target title by source title; it may end in "#Section"
        self.extract_limit = 20

    @property
    def requested_titles(self):
        return [set(request.args["titles"].split("|")) for request in self.requests]

    def add_article(self, title, lead="", image_size=None, **pageprops):
        self.articles[title] = {"extract": lead, "pageprops": pageprops}
        if image_size:
            url = self.image_host.add_image(f"/wikipedia/en/{title}.png", image_size)
            width, height = image_size
            self.articles[title]["thumbnail"] = {"source": url, "width": width, "height": height}

    def build_response(self, request):
        if request.path != "/w/api.php":
            return Response(status=404)
        args = request.args
        assert (args["action"], args["format"], args["formatversion"]) == ("query", "json", "2")
        titles = args["titles"].split("|")
        if len(titles) > 50:
            return build_json_response({"error": {"code": "toomanyvalues"}})
        query = {}
        titles = list(dict.fromkeys(self._resolve_title(title, args, query) for title in titles))
        query["pages"] = [{"ns": 0, "title": title} for title in titles]
        modules = args["prop"].split("|")
        pages = [page for page in query["pages"] if page["title"] in self.articles]
        for page in query["pages"]:
            if page not in pages:
                page["missing"] = True
        start = int(args.get("excontinue", 0))
        stop = start + (self.extract_limit if "exintro" in args else 1)
        for index, page in enumerate(pages):
            article = self.articles[page["title"]]
            # A continuation does not repeat the modules that have completed.
            if "pageprops" in modules and article["pageprops"] and not start:
                page["pageprops"] = article["pageprops"]
            if "extracts" in modules and start <= index < stop:
                page["extract"] = ("{}" if "explaintext" in args else "<p>{}</p>").format(
                    article["extract"]
                )
            if "pageimages" in modules and args.get("pilicense") == "any":
                page |= {key: article[key] for key in article.keys() & {"thumbnail"}}
        if "extracts" in modules and stop < len(pages):
            continuation = {"excontinue": stop, "continue": "||pageprops"}
            return build_json_response({"continue": continuation, "query": query})
        return build_json_response({"batchcomplete": True, "query": query})

    def _resolve_title(self, title, args, query):
        normalized_title = (title[0].upper() + title[1:]).replace("_", " ")
        if normalized_title != title:
            mapping = {"fromencoded": False, "from": title, "to": normalized_title}
            query.setdefault("normalized", []).append(mapping)
        title, visited_titles = normalized_title, set()
        while "redirects" in args and title in self.redirects.keys() - visited_titles:
            visited_titles.add(title)
            target, _, section = self.redirects[title].partition("#")
            mapping = {"from": title, "to": target} | ({"tofragment": section} if section else {})
            query.setdefault("redirects", []).append(mapping)
            title = target
        return title


class MockTmdb(MockService):
    def __init__(self, server, image_host):
        super().__init__(server)
        self.image_host = image_host
        self.movies = {}  # by TMDB id

    def add_movie(self, tmdb_id, imdb_id=None, videos=(), offers_by_region=None):
        self.image_host.add_image(f"/t/p/w342/poster{tmdb_id}.png", (342, 513))
        self.image_host.add_image(f"/t/p/w780/backdrop{tmdb_id}.png", (780, 439))
        self.movies[tmdb_id] = {
            "id": tmdb_id,
            "imdb_id": imdb_id,
            "overview": "A heist.",
            "runtime": 170,
            "poster_path": f"/poster{tmdb_id}.png",
            "backdrop_path": f"/backdrop{tmdb_id}.png",
            "videos": {"results": list(videos)},
            "watch/providers": {"results": offers_by_region or {}},
        }

    def build_response(self, request):
        if request.headers.get("Authorization") != f"Bearer {TMDB_TOKEN}":
            return build_json_response({"status_code": 7, "success": False}, 401)
        match request.path.removeprefix("/3/").split("/"):
            case ["configuration"]:
                images = {"secure_base_url": f"{self.image_host.url}/t/p/"}
                return build_json_response({"images": images})
            case ["find", imdb_id] if request.args["external_source"] == "imdb_id":
                movies = self.movies.values()
                results = [{"id": movie["id"]} for movie in movies if movie["imdb_id"] == imdb_id]
                return build_json_response({"movie_results": results, "tv_results": []})
            case ["movie", tmdb_id] if movie := self.movies.get(int(tmdb_id)):
                appended_keys = request.args.get("append_to_response", "").split(",")
                omitted_keys = {"videos", "watch/providers"}.difference(appended_keys)
                return build_json_response({key: movie[key] for key in movie.keys() - omitted_keys})
        return build_json_response({"status_code": 34, "success": False}, 404)
