<?php
/**
 * The little of WordPress that the plugin's reporting needs, on SQLite.
 */

const ABSPATH           = __DIR__ . '/';
const MINUTE_IN_SECONDS = 60;
const HOUR_IN_SECONDS   = 3600;

class wpdb {
	public $prefix     = 'wp_';
	public $posts      = 'wp_posts';
	public $last_error = '';
	public $pdo;

	public function __construct( $file ) {
		$this->pdo = new PDO( "sqlite:$file" );
		$this->pdo->exec(
			"PRAGMA synchronous = OFF;
			CREATE TABLE IF NOT EXISTS wp_options (name PRIMARY KEY, value);
			CREATE TEMP TABLE wp_posts (id INTEGER PRIMARY KEY, post_type, post_status DEFAULT 'publish')"
		);
	}

	public function prepare( $sql, ...$values ) {
		$fill = function ( $match ) use ( &$values ) {
			return '%s' === $match[0] ? $this->pdo->quote( array_shift( $values ) ) : array_shift( $values );
		};
		return preg_replace_callback( '/%[sdi]/', $fill, $sql );
	}

	public function get_results( $sql, $mode = PDO::FETCH_OBJ ) {
		try {
			$this->last_error = '';
			return $this->pdo->query( $sql )->fetchAll( $mode );
		} catch ( PDOException $error ) {
			$this->last_error = $error->getMessage();
			return array();
		}
	}

	public function get_col( $sql ) {
		return $this->get_results( $sql, PDO::FETCH_COLUMN );
	}

	public function suppress_errors() {}
	public function get_charset_collate() {}
}

class WP_Error {
	public function __construct( public $code, public $message ) {}

	public function get_error_message() {
		return $this->message;
	}
}

class WP_Term {
	public function __construct( public $term_id, public $name, public $ancestors = array() ) {}
}

function get_option( $name, $fallback = false ) {
	global $wpdb;
	$values = $wpdb->get_col( $wpdb->prepare( 'SELECT value FROM wp_options WHERE name = %s', $name ) );
	return $values ? unserialize( $values[0] ) : $fallback;
}

function update_option( $name, $value ) {
	$GLOBALS['wpdb']->pdo->prepare( 'REPLACE INTO wp_options VALUES (?, ?)' )->execute( array( $name, serialize( $value ) ) );
}

function delete_option( $name ) {
	$GLOBALS['wpdb']->pdo->prepare( 'DELETE FROM wp_options WHERE name = ?' )->execute( array( $name ) );
}

function add_filter( $hook, $callback ) {
	Shop::$hooks[ $hook ][] = $callback;
}

function add_action( $hook, $callback ) {
	add_filter( $hook, $callback );
}

function apply_filters( $hook, $value ) {
	return array_reduce( Shop::$hooks[ $hook ] ?? array(), fn( $value, $callback ) => $callback( $value ), $value );
}

function do_action( $hook, ...$arguments ) {
	array_map( fn( $callback ) => $callback( ...$arguments ), Shop::$hooks[ $hook ] ?? array() );
}

/**
 * A real request, unless the test plays the server.
 */
function wp_remote_request( $url, $request ) {
	if ( Shop::$server ) {
		return ( Shop::$server )( basename( $url ), json_decode( $request['body'] ?? 'null', true ) );
	}
	$options = array(
		'method'        => $request['method'],
		'header'        => array_map( fn( $name, $value ) => "$name: $value", array_keys( $request['headers'] ), $request['headers'] ),
		'content'       => $request['body'],
		'ignore_errors' => true,
	);
	set_error_handler( fn() => true );
	$body = file_get_contents( $url, false, stream_context_create( array( 'http' => $options ) ) );
	restore_error_handler();
	return false === $body ? new WP_Error( 'http', 'No answer' ) : array( explode( ' ', $http_response_header[0] )[1], $body );
}

function wp_remote_retrieve_response_code( $reply ) {
	return $reply[0];
}

function wp_remote_retrieve_body( $reply ) {
	return $reply[1];
}

function is_wp_error( $value ) {
	return $value instanceof WP_Error;
}

function get_the_terms( $id, $taxonomy ) {
	return Shop::$products[ $id ]->values[ $taxonomy ] ?? false;
}

function get_term( $id ) {
	return Shop::$categories[ $id ];
}

function get_ancestors( $id ) {
	return get_term( $id )->ancestors;
}

function wp_get_attachment_image_url( $id ) {
	return home_url() . "/$id.png";
}

function wp_enqueue_script( $handle, $url ) {
	Shop::$scripts[ $handle ] = $url;
}

function plugins_url( $path, $plugin ) {
	return dirname( $plugin ) . "/$path";
}

function esc_attr( $text ) {
	return htmlspecialchars( $text );
}

function esc_url( $url ) {
	return htmlspecialchars( $url );
}

function wp_array_slice_assoc( $values, $keys ) {
	return array_intersect_key( $values, array_flip( $keys ) );
}

function home_url() {
	return get_option( 'siteurl' );
}

function admin_url() {
	return home_url() . '/wp-admin/';
}

function get_locale() {
	return 'de_DE';
}

function determine_locale() {
	return 'en_US';
}

function __( $text ) {
	return $text;
}

function plugin_basename( $file ) {
	return basename( $file );
}

function load_plugin_textdomain() {}
function register_deactivation_hook() {}
function wp_cache_supports() {}
